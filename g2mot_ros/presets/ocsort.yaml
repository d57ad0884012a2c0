# OC-SORT (Cao et al., 2023): direction of travel, recovery from the last sighting, and a replayed filter.
motion: {plugin: kalman, state: area, freeze_lost_size: false, replay: true}
associator: {plugin: observation, min_score: 0.5, appearance_weight: 0.0}
embedder: {plugin: none}
lifecycle:
  rule: counting
  birth_score: 0.5
  confirm_hits: 4  # min_hits 3, which leaves out the first box
  opening_frames: 3
  reconfirm: true
  max_lost_s: 0.0
  max_lost_frames: 30
  detection_share: 1.0
identity: {rule: none}
