"""A small two-stream network (Simonyan and Zisserman 2014): 2D CNNs on an RGB frame and on stacked flow fields."""

from torch import Tensor, nn

from motionbook.settings import Size

FLOW_STACK_LENGTH = 10  # consecutive flow fields in the temporal stream's input


class StreamNetwork(nn.Module):
    """One stream: a 2D CNN that maps clips (N, C, T, H, W) to logits (N, `class_count`).

    The time axis is flattened into the channel axis, so `in_channels` must be C * T.
    """

    def __init__(self, in_channels: int, size: Size, class_count: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Flatten(1, 2)]
        for width_multiplier, stride in ((2, 1), (4, 2), (4, 2), (8, 2), (8, 1)):
            out_channels = width_multiplier * size.channels
            layers += [
                nn.Conv2d(in_channels, out_channels, 3, stride, padding=1),
                nn.BatchNorm2d(out_channels),
                nn.ReLU(inplace=True),
            ]
            in_channels = out_channels
        self.features = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.classify = nn.Sequential(nn.Dropout(0.5), nn.Linear(in_channels, class_count))

    def forward(self, clips: Tensor) -> Tensor:
        return self.classify(self.features(clips))
