global:
  scrape_interval: 15s

# Compose answers a service's name with the address of each of its containers.
scrape_configs:
  - job_name: gateway
    authorization:
      credentials_file: /run/metrics/token
    dns_sd_configs:
      - { names: [gateway], type: A, port: 3000 }
  - job_name: worker
    dns_sd_configs:
      - { names: [worker], type: A, port: 3000 }
