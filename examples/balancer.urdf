<?xml version="1.0"?>
<!-- A tall box on two wheels, which falls unless it is balanced. Metres and kilograms; x points forward. -->
<robot name="balancer">
  <link name="body">
    <inertial>
      <origin xyz="0 0 0.16"/><mass value="1.5"/><inertia ixx="0.016" iyy="0.012" izz="0.006" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.14"/><geometry><box size="0.08 0.2 0.3"/></geometry>
      <material name="orange"><color rgba="0.95 0.55 0.15 1"/></material>
    </visual>
    <collision><origin xyz="0 0 0.14"/><geometry><box size="0.08 0.2 0.3"/></geometry></collision>
  </link>

  <link name="left_wheel">
    <inertial><mass value="0.15"/><inertia ixx="0.00015" iyy="0.0003" izz="0.00015" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.06" length="0.03"/></geometry>
      <material name="black"><color rgba="0.15 0.15 0.15 1"/></material>
    </visual>
    <collision><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.06" length="0.03"/></geometry></collision>
  </link>
  <joint name="left" type="continuous">
    <parent link="body"/><child link="left_wheel"/><origin xyz="0 0.12 0"/><axis xyz="0 1 0"/>
    <limit effort="1" velocity="40"/>
  </joint>

  <link name="right_wheel">
    <inertial><mass value="0.15"/><inertia ixx="0.00015" iyy="0.0003" izz="0.00015" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.06" length="0.03"/></geometry>
      <material name="black"><color rgba="0.15 0.15 0.15 1"/></material>
    </visual>
    <collision><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.06" length="0.03"/></geometry></collision>
  </link>
  <joint name="right" type="continuous">
    <parent link="body"/><child link="right_wheel"/><origin xyz="0 -0.12 0"/><axis xyz="0 1 0"/>
    <limit effort="1" velocity="40"/>
  </joint>
</robot>
