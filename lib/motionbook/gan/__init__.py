"""FTGAN (Ohnishi et al. 2018): generate optical flow, then a video conditioned on it. VGAN and TGAN are baselines."""

from motionbook.gan import baselines as baselines
from motionbook.gan import checkpoints as checkpoints
from motionbook.gan import config as config
from motionbook.gan import devices as devices
from motionbook.gan import encoders as encoders
from motionbook.gan import flow_matching as flow_matching
from motionbook.gan import losses as losses
from motionbook.gan import networks as networks
from motionbook.gan import ops as ops
from motionbook.gan import padding as padding
from motionbook.gan import recipes as recipes
from motionbook.gan import registry as registry
from motionbook.gan import seeding as seeding
from motionbook.gan import step as step
from motionbook.gan import tensors as tensors
from motionbook.gan.baselines import TGAN, VGAN
from motionbook.gan.config import Config
from motionbook.gan.networks import FTGAN, FlowDiscriminator, FlowGenerator, TextureDiscriminator, TextureGenerator
from motionbook.gan.recipes import RECIPES, AdversarialConfig, FlowMatchingConfig, Recipe
from motionbook.gan.registry import MODELS, STAGES
from motionbook.gan.run import Run, Samples, VideoLayers, load
from motionbook.gan.training import Callback as Callback
from motionbook.gan.training import Report, revert, train
from motionbook.settings import Size

__all__ = [
    "FTGAN",
    "MODELS",
    "RECIPES",
    "STAGES",
    "TGAN",
    "VGAN",
    "AdversarialConfig",
    "Config",
    "FlowDiscriminator",
    "FlowGenerator",
    "FlowMatchingConfig",
    "Recipe",
    "Report",
    "Run",
    "Samples",
    "Size",
    "TextureDiscriminator",
    "TextureGenerator",
    "VideoLayers",
    "load",
    "revert",
    "train",
]
