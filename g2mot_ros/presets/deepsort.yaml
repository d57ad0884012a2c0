# DeepSORT (Wojke et al., 2017): a gallery of embeddings, a Mahalanobis gate and a matching cascade.
motion: {plugin: kalman, state: aspect, freeze_lost_size: false}
associator: {plugin: cascade}
embedder: {plugin: odesa}
lifecycle:
  rule: counting
  birth_score: 0.3
  confirm_hits: 3
  opening_frames: 0
  max_lost_s: 0.0
  max_lost_frames: 30
identity: {rule: none}
