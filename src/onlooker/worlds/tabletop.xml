<mujoco model="tabletop">
  <compiler angle="radian"/>
  <!-- Objects at rest sleep, so that the arm's way to them and back costs little. -->
  <option integrator="implicitfast" tolerance="1e-4" sleep_tolerance="0.01"><flag sleep="enable"/></option>
  <default>
    <default class="scenery"><geom type="box" contype="0" conaffinity="0" rgba="0.45 0.47 0.50 1"/></default>
    <default class="arm">
      <geom group="1" type="capsule" contype="0" conaffinity="0" density="300" rgba="0.93 0.93 0.95 1"/>
      <joint axis="0 1 0" armature="0.02"/>
      <position kp="4000" kv="60" forcerange="-150 150"/>
      <default class="motor"><geom type="cylinder" zaxis="0 1 0" rgba="0.20 0.45 0.80 1"/></default>
      <default class="pad">
        <geom type="box" pos="0.058 0 0" size="0.016 0.007 0.014" contype="2" rgba="0.75 0.76 0.8 1"/>
      </default>
      <default class="finger">
        <geom fromto="0 0 0 0.066 0 0" size="0.007" contype="2" priority="1" rgba="0.75 0.76 0.8 1"/>
        <joint type="slide" range="0 0.04" armature="0.1"/>
        <position kp="400" kv="8" forcerange="-4 4"/>
      </default>
    </default>
  </default>
  <worldbody>
    <!-- The arm's own camera hangs over the mat, and sees all of it. -->
    <camera name="own" pos="0 0 1.2" fovy="28.07"/>
    <camera name="third_person" pos="0.95 0.6 0.85" xyaxes="-0.61 0.79 0 -0.39 -0.3 0.87" fovy="42"/>
    <!-- For placing and pouring: the arm's view from across the table, and a bystander's of a person. -->
    <camera name="front" pos="0 0.72 0.86" xyaxes="-1 0 0 0 -0.73 0.683" fovy="29"/>
    <camera name="side" pos="0.66 0.18 0.83" xyaxes="-0.29 0.957 0 -0.72 -0.218 0.66" fovy="33"/>
    <geom name="surface" type="plane" size="1 1 1" group="2" friction="0.6"/>
    <geom name="mat" class="scenery" pos="0 0 -0.002" size="0.31 0.31 0.002" rgba="0.16 0.22 0.24 1"/>
    <geom name="table" class="scenery" pos="0 -0.13 -0.022" size="0.45 0.58 0.02" rgba="0.80 0.68 0.52 1"/>
  </worldbody>
  <include file="actor.xml"/>
  <worldbody>
    <!-- objects -->
  </worldbody>
</mujoco>
