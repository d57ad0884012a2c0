# The default: learns the detector's noise and scores, and the scene's motion, while it runs.
motion: {plugin: adaptive}
associator: {plugin: likelihood}
embedder: {plugin: odesa}
lifecycle: {rule: existence}
identity: {rule: gallery}
