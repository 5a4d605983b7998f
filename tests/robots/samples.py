"""Small robot files, whose measures can be worked out on paper."""

import copy

import numpy as np

A1 = {"model": "a1/a1.urdf", "stand": {".*_upper_joint": 0.9, ".*_lower_joint": -1.8}}
BENT = {"hip.*": 0.6, "knee.*": -1.2}
"""The dog's legs have two parts of 0.2 m and a foot of radius 0.02, so its hips are 0.4 cos 0.6 + 0.02 = 0.3501 up."""


def link(name, mass, shape, z=0.0):
    moment = mass / (10_000 if "sphere" in shape else 200)
    inertia = f'<inertia ixx="{moment}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"/>'
    origin = f'<origin xyz="0 0 {z}"/>'
    return (
        f'<link name="{name}">\n<inertial>{origin}<mass value="{mass}"/>{inertia}</inertial>\n'
        f"<collision>{origin}<geometry>{shape}</geometry></collision>\n</link>\n"
    )


def joint(name, parent, child, xyz, kind="revolute", limits='lower="-2.5" upper="2.5"'):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>\n'
        f'<origin xyz="{xyz}"/><axis xyz="0 1 0"/><limit {limits} effort="30" velocity="20"/></joint>\n'
    )


def dog():
    """Of 10 kg. All its knees come after all its hips in the file."""
    corners = {"fl": "0.2 0.1 0", "fr": "0.2 -0.1 0", "hl": "-0.2 0.1 0", "hr": "-0.2 -0.1 0"}
    text, rod = link("trunk", 6, '<box size="0.4 0.2 0.1"/>'), '<cylinder radius="0.01" length="0.2"/>'
    for leg, place in corners.items():
        text += link(f"thigh_{leg}", 0.6, rod, -0.1) + joint(f"hip_{leg}", "trunk", f"thigh_{leg}", place)
    for leg in corners:
        text += link(f"shin_{leg}", 0.3, rod, -0.1) + link(f"paw_{leg}", 0.1, '<sphere radius="0.02"/>')
        text += joint(f"knee_{leg}", f"thigh_{leg}", f"shin_{leg}", "0 0 -0.2", limits='lower="-2.5" upper="0"')
        text += joint(f"ankle_{leg}", f"shin_{leg}", f"paw_{leg}", "0 0 -0.2", "fixed")
    return f'<?xml version="1.0"?>\n<robot name="dog">\n{text}</robot>\n'


def crane():
    """An arm that turns about y. Its shoulder is 0.1 m up, and two rods of 0.3 m and a ball go straight up from it."""
    rod = '<cylinder radius="0.02" length="0.3"/>'
    text = link("mount", 2, '<box size="0.1 0.1 0.1"/>', -0.05)
    text += link("upper", 0.5, rod, 0.15) + joint("shoulder", "mount", "upper", "0 0 0.1")
    text += link("fore", 0.5, rod, 0.15) + joint("elbow", "upper", "fore", "0 0 0.3", limits='lower="-3" upper="3"')
    text += link("tip", 0.1, '<sphere radius="0.03"/>') + joint("wrist", "fore", "tip", "0 0 0.3", "fixed")
    return f'<robot name="crane">\n{text}</robot>\n'


def written(folder, text=None, name="dog.urdf"):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else (text or dog()).encode())
    return str(path)


LEG = """<body name="upper_{0}" pos="{1}"><joint name="hip_{0}" axis="0 1 0"/>
<geom type="capsule" fromto="0 0 0 0 0 -0.2" size="0.01"/>
<body name="lower_{0}" pos="0 0 -0.2"><joint name="knee_{0}" axis="0 1 0"/>
<geom size="0.02" pos="0 0 -0.2"/></body></body>"""
MOTORS = [f'<motor joint="{j}_{x}{y}" gear="4" ctrlrange="-5 5"/>' for j in ("hip", "knee") for x in "+-" for y in "+-"]
SCENE = f"""<mujoco><asset><mesh name="skin" file="gone.obj"/></asset>
<worldbody><geom name="floor" type="plane" size="1 1 1"/>
<body name="ball" pos="1 0 1"><freejoint/><geom size="0.1"/></body>
<body name="trunk" pos="0 0 1" euler="0 0 180"><freejoint/><inertial mass="5" pos="0 0 0" diaginertia="0.1 0.1 0.1"/>
<geom type="mesh" mesh="skin" contype="0" conaffinity="0" name="skin"/>
{"".join(LEG.format(x + y, f"{x}0.2 {y}0.1 0") for x in "+-" for y in "+-")}</body></worldbody>
<actuator>{"".join(MOTORS)}</actuator>
<keyframe><key qpos="1 0 1 1 0 0 0  0 0 1 1 0 0 0 {"0.6 -1.2 " * 4}"/></keyframe></mujoco>"""


WHEEL = """<body name="wheel_{0}" pos="{1}"><joint name="{0}" axis="0 {2} 0"/>
<geom type="cylinder" size="0.05 0.01" euler="90 0 0" mass="0.1"/></body>"""


def cart(extra=""):
    """A box of 2 kg whose middle is 0.2 m above two wheels of radius 0.05, 0.3 m apart. Their axes are opposed."""
    wheels = WHEEL.format("left", "0 0.15 -0.2", 1) + WHEEL.format("right", "0 -0.15 -0.2", -1)
    box = '<geom type="box" size="0.04 0.1 0.1" mass="2"/>'
    return f'<mujoco><worldbody><body name="box"><freejoint/>{box}{wheels}{extra}</body></worldbody></mujoco>'


CASTERS = """<geom size="0.02" pos="0.15 0 -0.23" mass="0.01"/>
<body name="fork" pos="-0.15 0 -0.2"><joint name="swivel" axis="0 0 1"/><geom size="0.005" mass="0.01"/>
<body name="roller" pos="-0.01 0 -0.03"><joint name="roll" axis="0 1 0"/><geom size="0.02" mass="0.01"/></body>
</body>"""
"""A ball in front of the cart's wheels and a swivelling caster behind, both on the ground."""

SLIDING_FINGER = """<body name="finger_{0}" pos="0 0 0.04">
<joint name="finger_{0}" type="slide" axis="0 {1} 0" range="0 0.04"/>
<geom type="box" size="0.008 0.004 0.03" pos="0 {2} 0.03"/></body>"""
TWO_FINGERS = SLIDING_FINGER.format("a", 1, 0.004) + SLIDING_FINGER.format("b", -1, -0.004)
"""Each is 0.06 m long, and its face is as far from the middle as its joint says."""
ONE_JAW = """<geom type="box" size="0.008 0.004 0.04" pos="0 -0.004 0.08"/>
<body name="jaw" pos="0 0.012 0.04"><joint name="jaw" axis="-1 0 0" range="-0.1 1.5"/>
<geom type="box" size="0.008 0.004 0.04" pos="0 0 0.04"/></body>"""


def picker(fingers=TWO_FINGERS, extra=""):
    """An arm that turns, bends three times and rolls its palm. Upright, the palm's origin is 0.65 m up."""
    return f"""<mujoco><compiler angle="radian"/>
<default><joint axis="0 1 0" range="-2.6 2.6"/><geom type="capsule" size="0.015"/></default>
<worldbody><body name="base"><geom type="box" size="0.04 0.04 0.02" pos="0 0 0.02"/>
<body name="turret" pos="0 0 0.1"><joint name="pan" axis="0 0 1"/><geom type="sphere" size="0.02"/>
<body name="upper"><joint name="shoulder" range="-1 1.6"/><geom fromto="0 0 0 0 0 0.25"/>
<body name="fore" pos="0 0 0.25"><joint name="elbow" range="-0.2 2.7"/><geom fromto="0 0 0 0 0 0.25"/>
<body name="wrist" pos="0 0 0.25"><joint name="bend"/><geom type="sphere" size="0.02"/>
<body name="palm" pos="0 0 0.05"><joint name="roll" axis="0 0 1"/>
<geom type="box" size="0.015 0.03 0.015" pos="0 0 0.02"/>
{fingers}</body></body></body></body></body></body></worldbody>{extra}</mujoco>"""


def term_on_paper(task, term, arrays):
    """A term's value for a copy of a batch with these arrays in place of its own."""
    robots = copy.copy(task)
    for name, values in arrays.items():
        assert hasattr(robots, name)
        setattr(robots, name, np.array(values))
    return term.function(robots)
