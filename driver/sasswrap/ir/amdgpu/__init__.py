"""AMD code objects. Their code is not decoded: passes read the resources, or work on the bytes."""
