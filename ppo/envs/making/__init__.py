"""Making environments from an `EnvSource`, in this process or each in a process of its own."""
