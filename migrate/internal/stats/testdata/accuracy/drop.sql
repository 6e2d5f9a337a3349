DROP INDEX orders_customer, orders_created, items_product, customers_email, products_tags, events_customer;
