from dataclasses import replace

import numpy as np

from motionbook import data, primitives


def test_find_instances_splits_motion_at_direction_reversal(make_patch_recording):
    frames = make_patch_recording().frames()
    video = data.Recording.from_array(np.vstack([frames, frames[-2::-1]]))
    recipe = replace(primitives.RECIPES["tuned"], components=7)
    points = primitives.find_points(primitives.measure(video, recipe), recipe)
    clip_mixtures = primitives.find_components(points, recipe)
    assert max(len(mixture.weights) for mixture in clip_mixtures) == 7
    motion = primitives.find_instances(clip_mixtures, recipe.link_threshold)
    instances = [motion.get_instance(index) for index in range(motion.instance_count)]
    descriptions = [primitives.describe_primitive(instance, recipe) for instance in instances]
    assert descriptions == ["centre, moving right", "centre, moving left"]
