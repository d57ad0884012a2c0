# ODESA (Mykheievskyi et al., 2020): learned local descriptors in a gallery, with the filter and gate of DeepSORT.
motion: {plugin: kalman, state: aspect, freeze_lost_size: false}
associator: {plugin: odesa}
embedder: {plugin: odesa}
lifecycle:
  rule: counting
  birth_score: 0.3
  confirm_hits: 3
  opening_frames: 0
  max_lost_s: 0.0
  max_lost_frames: 30
identity: {rule: none}
