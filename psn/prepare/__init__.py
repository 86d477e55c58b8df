"""From a layer as it was read to the profiles that networks and voters use."""
