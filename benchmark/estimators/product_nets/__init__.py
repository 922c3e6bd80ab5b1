"""Sums of products of sigmoids: LPBN, the sigmoid network and LPBN-plus."""
