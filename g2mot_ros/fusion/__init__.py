"""Several sensors into one `WorldTracker`: the pipeline that world_node and replay both drive."""
