"""From detections to transmissions: the tracker, association and spurious products."""
