apiVersion: v2
name: faults
description: Has hooks, and objects that an upgrade changes, adds and drops
version: 1.0.0
