# An incremental export: each run writes the orders that are new since the last
# success. It needs sqlite3. In this folder:
#
#   sqlite3 shop.db 'CREATE TABLE orders (id INTEGER PRIMARY KEY AUTOINCREMENT, item)'
#   sqlite3 shop.db "INSERT INTO orders (item) VALUES ('tea')"
#   sidereal run
#   sidereal state export    # in another terminal: shows the cursor
jobs:
  - name: export
    description: Write new orders to exports/ as CSV
    every: 5m
    start: now
    recover: true
    # The cursor is the last id exported. It is saved only if the run succeeds.
    # Each file is named after the cursor that it starts from. So a repeated run
    # overwrites its own file, and no order appears in two files.
    command: |
      query() { sqlite3 -readonly -cmd '.timeout 5000' shop.db "$@"; }
      from=$(query "SELECT ifnull(json_extract(CAST(readfile('$SIDEREAL_STATE_FILE') AS TEXT), '\$.cursor'), 0)")
      to=$(query "SELECT ifnull(max(id), 0) FROM orders")
      if [ "$to" -le "$from" ]; then
        echo "nothing new"
        exit
      fi
      mkdir -p exports
      query -csv -header "SELECT * FROM orders WHERE id > $from AND id <= $to ORDER BY id" > exports/.partial
      mv exports/.partial "exports/orders-after-$from.csv"
      echo "{\"cursor\": $to}" > "$SIDEREAL_STATE_FILE"
      echo "exported up to order $to"
