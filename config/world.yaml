# Parameters of world_node. Copy this file, and pass the copy as params_file:=FILE.
# `g2mot track --config` reads the same file. An unknown key is an error that lists the valid ones.
/**:
  ros__parameters:
    fixed_frame: odom           # the tf frame of the tracks, whose z points up

    # Each sensor's topics. The detections' type says whether it is a camera.
    # sensors: [lidar, front]
    # sensors.lidar.detections: /lidar/objects        # vision_msgs/Detection3DArray
    # sensors.front.detections: /front/detections     # Detection2DArray or yolo_msgs; NAME/detections if left out
    # sensors.front.camera_info: /front/camera_info   # beside its other topics if left out
    # sensors.front.image: /front/image_raw           # optional, for appearance
    # sensors.front.depth: /front/depth               # optional

    # `g2mot plugins` lists the tracker's own settings, with units and ranges.
    # world:
    #   max_late_s: 0.5         # how far one sensor's frame may lag the newest of any

    device: auto                # where neural networks run: auto, cpu, cuda or tensorrt
    autostart: true             # false leaves the node unconfigured, for a lifecycle manager
    id_prefix: ""               # "robot1/" gives the ids robot1/1, robot1/2, ...
    live_rate_hz: 30.0          # of tracks_3d/live

    # The rest of stream.*, node.* and qos_overrides.* are as in tracker.yaml, and apply to every sensor.
    stream:
      ground_plane: false       # true lets a camera without depth start tracks, on a level floor
      ground_height_m: 0.0      # the floor's z in fixed_frame
      space_wait_s: 0.3         # the longest that detections wait for transforms, calibration and depth
