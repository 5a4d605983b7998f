"""`ppo collect`: record episodes into a folder of TFRecord shards, adding to what it holds.

`resolving` and `arguments` turn the flags into a job, `recording` plays it, `folder` opens the collection, and
`command` joins them.
"""

from ppo.tools.collect.command import collect
