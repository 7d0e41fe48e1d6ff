<mujoco model="arm">
  <worldbody>
    <geom class="scenery" type="cylinder" pos="0 -0.55 0.03" size="0.08 0.03"/>
    <!-- With every joint at 0 the arm lies stretched out along +y. arm.py repeats its lengths. -->
    <body name="turret" pos="0 -0.55 0.16" euler="0 0 1.5707963" childclass="arm" gravcomp="1">
      <joint name="base" axis="0 0 1"/>
      <geom type="cylinder" pos="0 0 -0.06" size="0.055 0.04"/>
      <geom class="motor" size="0.05 0.055"/>
      <body gravcomp="1">
        <joint name="shoulder"/>
        <geom fromto="0 0 0 0.46 0 0" size="0.032"/>
        <body pos="0.46 0 0" gravcomp="1">
          <joint name="elbow"/>
          <geom class="motor" size="0.04 0.042"/>
          <geom fromto="0 0 0 0.46 0 0" size="0.025"/>
          <body pos="0.46 0 0" gravcomp="1">
            <joint name="tilt"/>
            <geom class="motor" size="0.03 0.032"/>
            <body name="hand" gravcomp="1">
              <joint name="turn" axis="1 0 0"/>
              <geom fromto="0 0 0 0.05 0 0" size="0.02"/>
              <geom type="box" pos="0.07 0 0" size="0.01 0.05 0.016" rgba="0.20 0.45 0.80 1"/>
              <site name="tip" pos="0.14 0 0"/>
              <body pos="0.074 0.007 0" childclass="finger" gravcomp="1">
                <joint name="left" axis="0 1 0"/><geom/><!-- pad -->
              </body>
              <body pos="0.074 -0.007 0" childclass="finger" gravcomp="1">
                <joint name="right" axis="0 -1 0"/><geom/><!-- pad -->
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <!-- linkage -->
  <actuator>
    <position class="arm" joint="base"/>
    <position class="arm" joint="shoulder"/>
    <position class="arm" joint="elbow"/>
    <position class="arm" joint="tilt" kp="300" kv="5"/>
    <position class="arm" joint="turn" kp="300" kv="5"/>
    <position class="finger" joint="left"/>
    <position class="finger" joint="right"/>
  </actuator>
</mujoco>
