# Deep OC-SORT (Maggiolino et al., 2023): OC-SORT with a running embedding for each track.
motion: {plugin: kalman, replay: true, camera: true}
associator: {plugin: observation, min_score: 0.5}
embedder: {plugin: odesa}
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
