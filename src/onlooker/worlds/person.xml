<mujoco model="person">
  <default>
    <default class="skin">
      <geom group="1" type="capsule" contype="0" conaffinity="0" density="300" rgba="0.87 0.66 0.54 1"/>
      <joint type="slide" armature="0.1"/>
      <position kp="8000" kv="150" forcerange="-60 60"/>
      <default class="digit"><geom size="0.008"/></default>
      <default class="tip"><geom type="box" pos="0 0 0.008" size="0.008 0.014 0.016" contype="2"/></default>
    </default>
  </default>
  <worldbody>
    <!-- A hand and a forearm that float. The bodies' origin lies between the tips of thumb and forefinger. -->
    <body childclass="skin" gravcomp="1">
      <joint name="x" axis="1 0 0"/><joint name="y" axis="0 1 0"/><joint name="z" axis="0 0 1"/>
      <joint name="turn" type="hinge" axis="0 0 1"/>
      <geom fromto="0 -0.06 0.09 0 -0.17 0.13" size="0.022"/>
      <geom fromto="0 -0.18 0.135 0 -0.45 0.22" size="0.032" rgba="0.38 0.36 0.34 1"/>
      <body name="hand" gravcomp="1">
        <joint name="tilt" type="hinge" axis="1 0 0" armature="0.02"/>
        <geom type="ellipsoid" pos="0 -0.025 0.075" size="0.036 0.04 0.016"/>
        <site name="tip"/>
        <body pos="0.008 0 0" gravcomp="1">
          <joint name="left" axis="1 0 0" range="0 0.04"/>
          <geom class="digit" fromto="0 0 0 0 0 0.06"/><geom class="tip"/>
        </body>
        <body pos="-0.008 0 0" gravcomp="1">
          <joint name="right" axis="-1 0 0" range="0 0.04"/>
          <geom class="digit" fromto="0 0 0 0 0 0.06"/><geom class="tip"/>
          <geom fromto="0 -0.016 0.012 0 -0.018 0.065" size="0.007"/>
          <geom fromto="0 -0.032 0.03 0 -0.034 0.068" size="0.007"/>
        </body>
      </body>
    </body>
  </worldbody>
  <equality><joint joint1="left" joint2="right" solref="0.01 1"/></equality>
  <actuator>
    <position class="skin" joint="x"/>
    <position class="skin" joint="y"/>
    <position class="skin" joint="z"/>
    <position class="skin" joint="turn" kp="600" kv="15"/>
    <position class="skin" joint="tilt" kp="300" kv="5"/>
    <position class="finger" joint="left"/>
    <position class="finger" joint="right"/>
  </actuator>
</mujoco>
