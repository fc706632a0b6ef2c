"""The library of *Learning from Motion*. Import subpackages explicitly: `from motionbook import video, flow`."""
