# This stands for your application's Compose file. It needs no change for Sidereal.
services:
  web:
    image: ${APP_IMAGE:-busybox}
    command: [httpd, -f, -h, /reports]
    init: true
    environment:
      SHOP_NAME: Corner Shop
    volumes:
      - reports:/reports
volumes:
  reports:
