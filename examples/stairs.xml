<!-- Ten steps up and ten down, each 10 cm high with a tread of 30 cm, and a landing of 1 m between.
     The robot starts at the origin, facing along x. A box's size is half of each of its sides. -->
<mujoco>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <geom type="box" size="3.2 4 0.05" pos="4.2 0 0.05"/>
    <geom type="box" size="2.9 4 0.10" pos="4.2 0 0.10"/>
    <geom type="box" size="2.6 4 0.15" pos="4.2 0 0.15"/>
    <geom type="box" size="2.3 4 0.20" pos="4.2 0 0.20"/>
    <geom type="box" size="2.0 4 0.25" pos="4.2 0 0.25"/>
    <geom type="box" size="1.7 4 0.30" pos="4.2 0 0.30"/>
    <geom type="box" size="1.4 4 0.35" pos="4.2 0 0.35"/>
    <geom type="box" size="1.1 4 0.40" pos="4.2 0 0.40"/>
    <geom type="box" size="0.8 4 0.45" pos="4.2 0 0.45"/>
    <geom type="box" size="0.5 4 0.50" pos="4.2 0 0.50"/>
  </worldbody>
</mujoco>
