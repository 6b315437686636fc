"""`evh forget`: erasing the text of some items, or of all that is older than some age."""
