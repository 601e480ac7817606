"""The kernels of ID3 and C4.5, whose nodes may have any number of branches."""
