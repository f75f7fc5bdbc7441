<?php
// A page of a shop, for php-fpm: it routes, loads classes, decodes JSON, sorts, and compiles and renders a Twig template.
require 'Twig/autoload.php';

final class Item {
    function __construct(public string $name, public float $price, public array $tags) {}
}

function stock(int $count): Generator {
    for ($number = 0; $number < $count; $number++) {
        $row = json_encode(['name' => "Item <$number> " . md5("$number"), 'price' => $number * 37 % 101 / 4, 'tags' => ['new', 'sale']]);
        yield new Item(...json_decode($row, true));
    }
}

preg_match('#^/cart/(\d+)$#', $_SERVER['REQUEST_URI'], $route);
$items = iterator_to_array(stock((int) $route[1]));
usort($items, fn(Item $left, Item $right) => $left->price <=> $right->price);
$twig = new Twig\Environment(new Twig\Loader\ArrayLoader([
    'page' => '<html><title>{% block title %}{% endblock %}</title>{% block body %}{% endblock %}</html>',
    'cart' => '{% extends "page" %}{% block title %}Cart{% endblock %}{% block body %}{% for item in items %}'
        . '<li>{{ item.name|upper }}: {{ item.price|number_format(2) }} {{ item.tags|join(", ") }}</li>{% endfor %}{% endblock %}',
]));
echo $twig->render('cart', ['items' => $items]);
