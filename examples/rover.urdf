<?xml version="1.0"?>
<!-- A box on two driven wheels, with a skid at each end. Metres and kilograms; x points forward. -->
<robot name="rover">
  <link name="body">
    <inertial><mass value="2"/><inertia ixx="0.008" iyy="0.016" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <geometry><box size="0.3 0.2 0.08"/></geometry>
      <material name="blue"><color rgba="0.2 0.4 0.9 1"/></material>
    </visual>
    <collision><origin xyz="0.12 0 -0.048"/><geometry><sphere radius="0.03"/></geometry></collision>
    <collision><origin xyz="-0.12 0 -0.048"/><geometry><sphere radius="0.03"/></geometry></collision>
    <contact><lateral_friction value="0"/></contact>
  </link>

  <link name="left_wheel">
    <inertial><mass value="0.2"/><inertia ixx="0.0004" iyy="0.0006" izz="0.0004" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.08" length="0.04"/></geometry>
      <material name="black"><color rgba="0.15 0.15 0.15 1"/></material>
    </visual>
    <collision><geometry><sphere radius="0.08"/></geometry></collision>
  </link>
  <joint name="left" type="continuous">
    <parent link="body"/><child link="left_wheel"/><origin xyz="0 0.13 0"/><axis xyz="0 1 0"/>
  </joint>

  <link name="right_wheel">
    <inertial><mass value="0.2"/><inertia ixx="0.0004" iyy="0.0006" izz="0.0004" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.08" length="0.04"/></geometry>
      <material name="black"/>
    </visual>
    <collision><geometry><sphere radius="0.08"/></geometry></collision>
  </link>
  <joint name="right" type="continuous">
    <parent link="body"/><child link="right_wheel"/><origin xyz="0 -0.13 0"/><axis xyz="0 1 0"/>
  </joint>
</robot>
