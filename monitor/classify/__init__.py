"""From tracks to labelled emissions: which snapshots to take, load shedding and label fusion."""
