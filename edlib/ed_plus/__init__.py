"""ED+, ours and not the paper's. docs/ed-plus.md gives its steps.

image → zones → appearance → embedder → two experts → head. Training adds copies, ridge and calibration.
"""

from typing import TYPE_CHECKING

from edlib.lazy import lazy_names

if TYPE_CHECKING:
    from edlib.ed_plus.appearance import KINDS
    from edlib.ed_plus.curve import learning_curve
    from edlib.ed_plus.embedder import KS, REGIONS
    from edlib.ed_plus.explain import blob_and_zones, evidence_map
    from edlib.ed_plus.learning import ablation
    from edlib.ed_plus.model import Model
    from edlib.ed_plus.zones import ZONES

__all__ = ["KINDS", "KS", "REGIONS", "ZONES", "Model", "ablation", "blob_and_zones", "evidence_map", "learning_curve"]
__getattr__ = lazy_names(
    __name__,
    {
        "KINDS": "appearance",
        "KS": "embedder",
        "Model": "model",
        "REGIONS": "embedder",
        "ZONES": "zones",
        "ablation": "learning",
        "blob_and_zones": "explain",
        "evidence_map": "explain",
        "learning_curve": "curve",
    },
)
