# SORT (Bewley et al., 2016): a Kalman filter and overlap.
motion: {plugin: kalman, state: area, freeze_lost_size: false}
associator: {plugin: iou}
embedder: {plugin: none}
lifecycle:
  rule: counting
  birth_score: 0.0
  confirm_hits: 4  # min_hits 3, which leaves out the first box
  opening_frames: 3
  reconfirm: true
  max_lost_s: 0.0
  max_lost_frames: 1
identity: {rule: none}
