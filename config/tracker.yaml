# Parameters of tracker_node, at their defaults. Copy this file, and pass the copy as params_file:=FILE.
# `Tracker.from_config` reads the same file. An unknown key is an error that lists the valid ones.
/**:
  ros__parameters:
    # Picks the plugins and their settings: auto, kam_sort, sort, deepsort, bytetrack, ocsort or deep_ocsort.
    preset: auto

    # To depart from the preset, name a plugin or a setting. `g2mot plugins` lists them, with units and ranges.
    # motion:
    #   plugin: kalman_pp
    # associator:
    #   plugin: kam
    # embedder:
    #   plugin: histogram       # or none
    # lifecycle:
    #   max_lost_s: 2.0

    device: auto                # where neural networks run: auto, cpu, cuda or tensorrt
    autostart: true             # false leaves the node unconfigured, for a lifecycle manager
    id_prefix: ""               # "front/" gives the ids front/1, front/2, ...
    image_transport: raw        # compressed reads sensor_msgs/CompressedImage from <image>/compressed

    stream:
      image_wait_s: 0.3         # the longest that detections wait for the image with their stamp
      kept_images: 32           # must cover the detector's delay: 32 is a second at 30 Hz
      max_late_s: 1.0           # a stamp this far back is dropped as late; further back, time has restarted

    node:
      queue_depth: 30           # the QoS history of each topic
