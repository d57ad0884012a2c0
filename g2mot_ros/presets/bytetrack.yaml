# ByteTrack (Zhang et al., 2022): weak detections keep tracks alive.
motion: {plugin: kalman, state: aspect}
associator: {plugin: byte}
embedder: {plugin: none}
lifecycle:
  rule: counting
  birth_score: 0.6
  confirm_hits: 2
  max_lost_s: 1.0
  duplicate_iou: 0.85
identity: {rule: none}
