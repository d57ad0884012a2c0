"""Recordings on disk: MOTChallenge sequences, videos and image folders."""
