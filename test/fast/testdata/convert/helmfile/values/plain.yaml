plain: yes
auth:
  user: shop
  key: ref+file://VALS_DIR/plain
