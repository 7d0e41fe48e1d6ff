<mujoco model="rooms">
  <option timestep="0.02" integrator="implicitfast"/>
  <default>
    <geom type="box" rgba="0.97 0.96 0.93 1"/>
    <default class="floor"><geom size="1.25 1.25 0.001" contype="0" conaffinity="0"/></default>
    <default class="robot">
      <geom group="1" condim="1" priority="1"/>
      <default class="paint"><geom contype="0" conaffinity="0" mass="0"/></default>
      <default class="wheel">
        <geom type="sphere" size="0.06" mass="0.3" condim="3" friction="1" rgba="0.1 0.1 0.1 1"/>
        <joint axis="0 1 0" armature="0.005"/>
      </default>
    </default>
  </default>
  <worldbody>
    <camera name="overhead" pos="0 0 12" fovy="24.6"/>
    <geom name="ground" type="plane" size="3 3 1" group="2"/>
    <geom class="floor" pos="-1.25 1.25 0" rgba="0.80 0.70 0.55 1"/>
    <geom class="floor" pos="1.25 1.25 0" rgba="0.62 0.72 0.78 1"/>
    <geom class="floor" pos="-1.25 -1.25 0" rgba="0.66 0.76 0.62 1"/>
    <geom class="floor" pos="1.25 -1.25 0" rgba="0.76 0.70 0.74 1"/>
    <!-- Outer walls -->
    <geom pos="0 2.55 0.4" size="2.6 0.05 0.4" rgba="0.85 0.55 0.40 1"/>
    <geom pos="0 -2.55 0.4" size="2.6 0.05 0.4" rgba="0.40 0.60 0.80 1"/>
    <geom pos="2.55 0 0.4" size="0.05 2.6 0.4" rgba="0.88 0.80 0.45 1"/>
    <geom pos="-2.55 0 0.4" size="0.05 2.6 0.4" rgba="0.55 0.45 0.70 1"/>
    <!-- Inner walls leave three doorways of 0.9 m, so the two southern rooms are neighbours yet far apart. -->
    <geom name="middle_south" pos="0 -0.8 0.4" size="0.05 1.7 0.4"/>
    <geom name="middle_north" pos="0 2.15 0.4" size="0.05 0.35 0.4"/>
    <geom pos="-2.2 0 0.4" size="0.3 0.05 0.4"/>
    <geom pos="-0.1 0 0.4" size="0.9 0.05 0.4"/>
    <geom pos="2.1 0 0.4" size="0.4 0.05 0.4"/>
    <!-- Furniture -->
    <geom name="sofa" pos="-1.8 2.25 0.2" size="0.7 0.25 0.2" rgba="0.25 0.45 0.42 1"/>
    <geom name="counter" pos="2.25 1.8 0.3" size="0.25 0.7 0.3" rgba="0.35 0.33 0.36 1"/>
    <geom name="bed" pos="-0.45 -2.0 0.15" size="0.4 0.5 0.15" rgba="0.50 0.32 0.22 1"/>
    <geom name="plant" type="cylinder" pos="1.3 -1.45 0.3" size="0.2 0.3" rgba="0.20 0.55 0.25 1"/>
    <!-- Out of every camera's range until a reset asks for it, and no taller than the walls. -->
    <body name="pedestrian" mocap="true" pos="0 0 -1000">
      <geom group="1" type="capsule" fromto="0 -0.06 0.05 0 -0.05 0.35" size="0.05" rgba="0.22 0.26 0.38 1"/>
      <geom group="1" type="capsule" fromto="0 0.06 0.05 0 0.05 0.35" size="0.05" rgba="0.22 0.26 0.38 1"/>
      <geom group="1" type="ellipsoid" pos="0 0 0.48" size="0.09 0.14 0.18" rgba="0.70 0.30 0.28 1"/>
      <geom group="1" type="sphere" pos="0 0 0.72" size="0.07" rgba="0.80 0.62 0.50 1"/>
    </body>
    <body name="robot" pos="0 0 0.06" childclass="robot">
      <freejoint/>
      <camera name="front" pos="0.1 0 0.25" xyaxes="0 -1 0 0.15 0 1" fovy="80"/>
      <geom type="cylinder" pos="0 0 0.03" size="0.2 0.04" mass="3" rgba="0.1 0.2 0.85 1"/>
      <geom class="paint" type="cylinder" pos="0.09 0 0.075" size="0.11 0.005" rgba="1 0.15 0.1 1"/>
      <!-- Frictionless casters, just clear of the ground so that the wheels carry the weight. -->
      <geom type="sphere" pos="0.15 0 -0.029" size="0.03" mass="0.05"/>
      <geom type="sphere" pos="-0.15 0 -0.029" size="0.03" mass="0.05"/>
      <body pos="0 0.13 0"><joint name="left" class="wheel"/><geom class="wheel"/></body>
      <body pos="0 -0.13 0"><joint name="right" class="wheel"/><geom class="wheel"/></body>
    </body>
  </worldbody>
  <actuator>
    <velocity joint="left" kv="0.5"/>
    <velocity joint="right" kv="0.5"/>
  </actuator>
</mujoco>
