"""`evh import`: storing outputs and scores that were made elsewhere."""
