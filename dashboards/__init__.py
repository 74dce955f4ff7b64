"""Source of the Grafana dashboards in conf/grafana/; scripts/make-dashboards writes them."""
