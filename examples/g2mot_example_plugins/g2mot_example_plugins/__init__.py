"""One g2mot_ros plugin of each kind."""
