"""ED+."""

from edlib.ed_plus.first.model import KINDS, REGIONS, ablation, evidence_map

__all__ = ["KINDS", "REGIONS", "ablation", "evidence_map"]
