"""Recordings on disk: bags, MOTChallenge sequences, videos, image folders and G2MOT annotations."""
