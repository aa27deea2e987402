"""Short reference architectures, built from `nn`. The lessons train each of them."""

from micrograd.models.belief import DeepBeliefNetwork
from micrograd.models.language import CharTransformer
from micrograd.models.resnet import ResNet
from micrograd.models.seq2seq import Seq2Seq
from micrograd.models.tokens import masked_cross_entropy
from micrograd.models.vision import VisionTransformer

__all__ = [
    "CharTransformer",
    "DeepBeliefNetwork",
    "ResNet",
    "Seq2Seq",
    "VisionTransformer",
    "masked_cross_entropy",
]
