"""The model, and the one pipeline that `check`, streams, `score` and `calibrate` share.

    read -> detect speech -> segment -> score -> pool -> decide -> explain

`audio/` does the first two steps, and each of the others has a file here.
"""
