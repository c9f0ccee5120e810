"""Front ends: 16 kHz samples in, float32 frames of shape (time, dimension) out."""

from unspoof.features.base import Frames, FrontEnd
from unspoof.features.cqcc import Cqcc
from unspoof.features.filterbanks import Lfcc, Mfcc
from unspoof.features.ifcc import Ifcc
from unspoof.features.mgd import Mgd
from unspoof.parts.registry import Registry

FRONT_ENDS = Registry[type[FrontEnd]](
    "front end", FrontEnd, {kind.name: kind for kind in (Mfcc, Lfcc, Cqcc, Mgd, Ifcc)}
)

__all__ = ["FRONT_ENDS", "Cqcc", "Frames", "FrontEnd", "Ifcc", "Lfcc", "Mfcc", "Mgd"]
