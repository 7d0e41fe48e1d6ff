<mujoco model="builder">
  <!-- The links of arm.xml, made solid, with a sixth joint, long fingers and a camera. -->
  <default>
    <default class="solid">
      <geom group="1" type="capsule" contype="1" conaffinity="0" density="300" rgba="0.93 0.93 0.95 1"/>
      <joint axis="0 1 0" armature="0.02"/>
      <default class="hub"><geom type="cylinder" zaxis="0 1 0" rgba="0.20 0.45 0.80 1"/></default>
      <default class="palm">
        <geom type="box" contype="5" rgba="0.20 0.45 0.80 1"/>
        <default class="jaw">
          <geom pos="0.053 0 0" size="0.053 0.004 0.011" friction="1.2" priority="2" solref="0.005 1" solimp="0.95 0.99 0.001" rgba="0.75 0.76 0.8 1"/>
          <joint type="slide" range="0 0.05" armature="0.1"/>
          <position kp="1500" kv="30" forcerange="-20 20"/>
        </default>
      </default>
    </default>
  </default>
  <worldbody>
    <!-- One camera hangs over each row of blocks. -->
    <camera name="west" pos="-0.35 -0.22 1.15" fovy="50"/>
    <camera name="east" pos="0.35 -0.22 1.15" fovy="50"/>
    <camera name="bench" pos="1.25 0.72 0.9" xyaxes="-0.58 0.81 0 -0.3 -0.215 0.93" fovy="40"/>
    <geom class="scenery" type="cylinder" pos="0 -0.55 0.03" size="0.08 0.03"/>
    <body name="turret" pos="0 -0.55 0.16" euler="0 0 1.5707963" childclass="solid" gravcomp="1">
      <joint name="base" axis="0 0 1"/>
      <geom type="cylinder" pos="0 0 -0.06" size="0.055 0.04" conaffinity="4"/>
      <geom class="hub" size="0.05 0.055" conaffinity="4"/>
      <body gravcomp="1">
        <joint name="shoulder"/>
        <geom fromto="0 0 0 0.46 0 0" size="0.032" conaffinity="4"/>
        <body pos="0.46 0 0" gravcomp="1">
          <joint name="elbow"/>
          <geom class="hub" size="0.04 0.042"/>
          <geom fromto="0 0 0 0.46 0 0" size="0.025"/>
          <body pos="0.46 0 0" gravcomp="1">
            <joint name="tilt"/>
            <geom class="hub" size="0.03 0.032"/>
            <body name="hand" gravcomp="1">
              <joint name="swing" axis="0 0 1"/>
              <joint name="turn" axis="1 0 0"/>
              <geom fromto="0 0 0 0.05 0 0" size="0.02"/>
              <geom class="palm" pos="0.065 0 0" size="0.01 0.058 0.016"/>
              <geom class="palm" pos="0.055 0 0.03" size="0.008 0.012 0.016" rgba="0.15 0.15 0.17 1"/>
              <camera name="wrist" pos="0.066 0 0.036" xyaxes="0 -1 0 0.2 0 0.98" fovy="50"/>
              <site name="tip" pos="0.17 0 0"/>
              <body pos="0.075 0.004 0" childclass="jaw" gravcomp="1"><joint name="left" axis="0 1 0"/><geom/></body>
              <body pos="0.075 -0.004 0" childclass="jaw" gravcomp="1"><joint name="right" axis="0 -1 0"/><geom/></body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <equality><joint joint1="left" joint2="right" solref="0.005 1"/></equality>
  <actuator>
    <position class="arm" joint="base"/>
    <position class="arm" joint="shoulder"/>
    <position class="arm" joint="elbow"/>
    <position class="arm" joint="tilt" kp="300" kv="5"/>
    <position class="arm" joint="swing" kp="300" kv="5"/>
    <position class="arm" joint="turn" kp="300" kv="5"/>
    <position class="jaw" joint="left"/>
    <position class="jaw" joint="right"/>
  </actuator>
</mujoco>
