apiVersion: 1
providers:
  - name: Skillcell
    type: file
    options: { path: /etc/grafana/dashboards }
