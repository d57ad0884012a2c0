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

    # What to track, such as "white car" or ["person on the left", "dog"]. Empty tracks everything. It can change live.
    query: ""
    grounding:
      prompt: record            # of a query's record, use only its caption, attributes or definition
      labels: ""                # names for numeric class ids: coco, a list, or a file
      text_model: Xenova/all-MiniLM-L6-v2   # downloaded only when a query is spelt like no label
    detector:
      plugin: auto              # grounding_dino, detr, yolo or none; auto is the first, for a query with no detections

    device: auto                # where neural networks run: auto, cpu, cuda or tensorrt
    autostart: true             # false leaves the node unconfigured, for a lifecycle manager
    id_prefix: ""               # "front/" gives the ids front/1, front/2, ...
    fixed_frame: ""             # odom gives tracks in that frame and follows the camera's turns; empty reads no tf
    image_transport: raw        # compressed reads sensor_msgs/CompressedImage from <image>/compressed

    stream:
      time_source: stamp        # arrival ignores stamps, and gives each frame the newest image
      max_late_s: 1.0           # a stamp this far back is dropped as late; further back, time has restarted
      max_leap_s: 30.0          # a stamp this much further ahead than the time that has passed restarts it too
      max_backlog_s: 0.5        # once a frame has queued this long for the tracker, skip to the newest
      image_wait_s: 0.3         # the longest that detections wait for the image with their stamp
      image_tolerance_s: 0.0    # how far the two stamps may differ
      kept_images: 120          # both limits must cover the detector's delay
      kept_images_mb: 256       # 41 raw 1080p images
      box_scale_x: 1.0          # image pixels = the detector's * scale + offset
      box_scale_y: 1.0
      box_offset_x: 0.0
      box_offset_y: 0.0
      rectified: false          # true if boxes and depth are in the rectified image
      depth_tolerance_s: 0.02   # how far the stamps of depth and detections may differ
      space_wait_s: 0.3         # the longest that detections wait for depth, calibration and transforms
      ground_plane: false       # without depth, range from where a box's foot meets the floor; needs fixed_frame
      ground_height_m: 0.0      # the floor's z in fixed_frame

    node:
      queue_depth: 100          # the QoS history of detections and tracks
      image_queue_depth: 30

    # Subscriptions follow their publishers' reliability. To fix a policy instead:
    # qos_overrides:
    #   image:
    #     subscription:
    #       reliability: best_effort
    #       depth: 5
