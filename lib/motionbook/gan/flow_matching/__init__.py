"""Latent flow matching: a class-conditional generator of optical flow, in place of FlowGAN.

An autoencoder compresses a clip of optical flow to a latent vector, and a rectified flow learns the distribution of
those vectors. Here "flow" has two meanings: optical flow is the data, and a rectified flow is an ODE from noise to it.
"""

from motionbook.gan.flow_matching.autoencoder import FlowAutoencoder
from motionbook.gan.flow_matching.model import LatentFlowMatching
from motionbook.gan.flow_matching.rectified_flow import VelocityNetwork, compute_flow_matching_loss, sample_latents

__all__ = ["FlowAutoencoder", "LatentFlowMatching", "VelocityNetwork", "compute_flow_matching_loss", "sample_latents"]
