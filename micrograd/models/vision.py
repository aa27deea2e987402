"""The Vision Transformer: an image read as a sequence of patches."""

from typing import Any

from micrograd import nn
from micrograd._support.arguments import check_size
from micrograd.functional import mean
from micrograd.nn import init
from micrograd.nn.nested import Matrix, Row, added, read, transpose, values_in


class VisionTransformer(nn.Module):
    """[channels, image_size, image_size] → [n_classes], from the mean of the patches' tokens."""

    def __init__(
        self,
        image_size: int,
        patch_size: int,
        n_classes: int,
        channels: int = 1,
        width: int = 16,
        heads: int = 4,
        depth: int = 1,
    ) -> None:
        for name, size in ("image_size", image_size), ("patch_size", patch_size), ("depth", depth):
            check_size(name, size)
        if image_size % patch_size:
            raise ValueError(f"Expected patch_size to divide {image_size}, got {patch_size}.")
        self.image_shape = channels, image_size, image_size
        # A convolution that strides by its own size is one Linear layer applied to each patch.
        self.patches = nn.Conv2d(channels, width, patch_size, stride=patch_size)
        n_patches = (image_size // patch_size) ** 2
        self.positions = init.gaussian([n_patches, width], 0.2)
        self.blocks = nn.Sequential(
            *(nn.TransformerEncoderLayer(width, heads, 2 * width) for _ in range(depth))
        )
        self.head = nn.Linear(width, n_classes)

    def __call__(self, image: Any) -> Row:
        tokens = self.blocks(self.embed(image))
        return self.head([mean(feature) for feature in transpose(tokens)])

    def embed(self, image: Any) -> Matrix:
        """[patch, width]: what each patch shows, plus where it lies."""
        maps = self.patches(read("VisionTransformer", image, *self.image_shape))
        return added(transpose([values_in(channel) for channel in maps]), self.positions)
