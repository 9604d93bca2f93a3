"""Files that hold device code. Each yields its images and takes them back; `walk.rewrite` is the way in."""
