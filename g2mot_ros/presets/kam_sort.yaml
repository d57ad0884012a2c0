# KAM-SORT (Le Dinh Anh et al., 2024): Kalman++, and weights that follow how alike the objects look.
motion:
  plugin: kalman_pp
  position_std: 0.2  # 1/5
  speed_std: 0.011111  # 1/90
  replay: true
  camera: true
associator:
  plugin: kam
  min_score: 0.2  # the box threshold of the paper's detector
  min_iou: 0.2125
  direction_weight: 0.3942
  direction_frames: 1
embedder: {plugin: odesa}
lifecycle:
  rule: counting
  birth_score: 0.2
  confirm_hits: 4
  opening_frames: 4
  max_lost_s: 0.0
  max_lost_frames: 30
  detection_share: 1.0
identity: {rule: none}
