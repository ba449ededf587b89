vault:
  key: ref+file://VALS_DIR/state
